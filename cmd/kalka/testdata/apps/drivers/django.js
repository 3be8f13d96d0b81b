// Logs in, adds two notes by the form, and changes one by the script.
require('./session')({ignoreHTTPSErrors: true}, async (page, until) => {
  await page.goto('https://127.0.0.1:8443/notes/');
  await page.fill('#id_username', 'marigold');
  await page.fill('#id_password', 'pw-marigold-1');
  await until(/api\/notes/, () => page.click('[type=submit]'));
  for (const [title, text] of [['Plumber', 'Call about the tap'], ['Dentist', 'Move the visit']]) {
    await page.fill('#id_title', title);
    await page.fill('#id_text', text);
    await page.fill('#id_email', title.toLowerCase() + '@example.test');
    await until(/api\/notes/, () => page.click('#add'));
  }
  await until(/^PUT/, () => page.getByText('Dentist').click());
});
