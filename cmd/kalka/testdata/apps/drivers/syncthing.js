// Adds a folder, and gives it an ignore pattern.
const fs = require('fs');

const folder = process.cwd() + '/holiday-photos';
fs.mkdirSync(folder, {recursive: true});
fs.writeFileSync(folder + '/diary.txt', 'x');

require('./session')({}, async (page, until) => {
  const click = action => page.locator(`[ng-click^="${action}"]:visible`).last().click();
  const save = action => until(/^PUT .*rest\/config/, () => click(action));

  await page.goto('http://marigold:pw-marigold-1@127.0.0.1:8384/meta.js');
  await until(/rest\/db\/status/, () => page.goto('http://127.0.0.1:8384/'));

  await click('addFolder()');
  await page.locator('#editFolder.in').waitFor();
  await page.fill('#folderLabel', 'Holiday Photos');
  await page.fill('#folderID', 'holiday-photos');
  await page.fill('#folderPath', folder);
  await save('saveFolder()');
  await page.locator('#editFolder').waitFor({state: 'hidden'});
  // Or the page may draw its folders afresh when the saved config comes back, and so close the open one.
  await until(/rest\/db\/status.*holiday/, () => page.reload());

  await page.locator('#folders .panel-heading', {hasText: 'Holiday Photos'}).click();
  await page.locator('#folders .panel-collapse.in').waitFor(); // a click can miss a button that is still sliding in
  await until(/^GET .*rest\/db\/ignores/, () => click('editFolderExisting'));
  await page.click('a[href="#folder-ignores"]');
  await page.locator('#folder-ignores textarea:visible').fill('*.tmp');
  await until(/^POST .*rest\/db\/ignores/, () => click('saveFolder()'));
  await page.locator('#editFolder').waitFor({state: 'hidden'});

  await until(/rest\/db\/status.*holiday/, () => page.reload());
});
