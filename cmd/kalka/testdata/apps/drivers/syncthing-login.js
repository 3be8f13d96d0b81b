// Logs in to Syncthing 2, which asks for the password on a page, and changes nothing.
require('./session')({}, async (page, until) => {
  await page.goto('http://127.0.0.1:8384/');
  await page.fill('#user', 'marigold');
  await page.fill('#password', 'pw-marigold-1');
  await until(/rest\/db\/status/, () => page.click('#submit'));
});
