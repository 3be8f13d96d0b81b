// Creates and renames a product, creates a customer and corrects her name, and opens the lists.
require('./session')({}, async (page, until) => {
  const go = path => page.locator(`a[href$="${path}"]`).first().evaluate(link => link.click());
  const press = text => page.locator('button.btn-primary:visible, button.primary:visible', {hasText: text}).last().click();

  await page.goto('http://127.0.0.1:3000/admin/');
  await page.fill('#login_username', 'marigold');
  await page.fill('#login_password', 'pw-marigold-1');
  await page.click('button[type=submit]');

  await until(/ProductListQuery/, () => go('/catalog/products'));
  await go('/products/create');
  await page.fill('#name', 'Blue Teapot');
  await page.locator('vdr-generate-product-variants td input[type=text]').first().fill('TEA-1');
  await page.waitForTimeout(1000); // the page passes the variant on after a pause
  await until(/ProductVariantListQuery/, () => press('Create'));
  await page.fill('#name', 'Blue Teapot XL');
  await until(/UpdateProduct\b/, () => press('Update'));
  await page.waitForTimeout(2000); // until the form is no longer marked as changed
  await until(/ProductListQuery/, () => go('/catalog/products'));

  await until(/CustomerListQuery/, () => go('/customer/customers'));
  await go('/customers/create');
  await page.fill('#firstName', 'Mira');
  await page.fill('#lastName', 'Okonkwo');
  await page.fill('#emailAddress', 'mira@example.test');
  await page.fill('#phoneNumber', '+14155550123');
  await until(/GetCustomerHistory/, () => press('Create'));
  await page.fill('#lastName', 'Okonkwo-Smith');
  await until(/UpdateCustomer\b/, () => press('Update'));
  await page.waitForTimeout(2000);
  await until(/CustomerListQuery/, () => go('/customer/customers'));
});
