// Adds two torrents, stops, starts and removes one, and switches the slow mode on and off.
require('./session')({httpCredentials: {username: 'marigold', password: 'pw-marigold-1'}}, async (page, until) => {
  await until(/torrent-get/, () => page.goto('http://127.0.0.1:9091/transmission/web/'));
  for (const name of ['wedding-video', 'old-backup']) {
    await page.click('#toolbar-open');
    await page.setInputFiles('#torrent_upload_file', name + '.torrent');
    await until(/torrent-add/, () => page.click('#upload_confirm_button'));
  }
  await page.locator('li.torrent', {hasText: 'old-backup'}).click();
  await until(/torrent-stop/, () => page.click('#toolbar-pause:not(.disabled)'));
  await until(/torrent-start/, () => page.click('#toolbar-start:not(.disabled)'));
  await page.click('#toolbar-remove');
  await until(/torrent-remove/, () => page.click('#dialog_confirm_button'));
  await until(/session-get/, () => page.click('#turtle-button'));
  await page.locator('#turtle-button.selected').waitFor();
  await until(/session-set.*false/, () => page.click('#turtle-button'));
});
