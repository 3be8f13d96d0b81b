// Opens a file, writes a new one, and runs and deletes a notebook, by the commands that the menus run.
require('./session')({}, async (page, until) => {
  const command = (name, args) => page.evaluate(([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => {}), [name, args ?? {}]);
  const save = () => page.evaluate(() => window.jupyterapp.shell.currentWidget.context.save()); // the command would ask for a name
  const contents = (verb, ...paths) => page.evaluate(([verb, paths]) => window.jupyterapp.serviceManager.contents[verb](...paths).then(() => {}), [verb, paths]);

  await page.goto('http://127.0.0.1:8888/login');
  await page.locator('#password_input').first().fill('3f9a1c7be2d84c0a9b65e1f7a2c4d8e0b1a3c5d7e9f02468');
  await page.locator('#login_submit').first().click();
  await page.waitForFunction(() => window.jupyterapp);
  await page.evaluate(() => window.jupyterapp.restored.then(() => {}));

  await command('filebrowser:go-to-path', {path: 'holiday'});
  await until(/budget.txt.*content=1/, () => command('docmanager:open', {path: 'holiday/budget.txt'}));
  await command('docmanager:new-untitled', {path: 'holiday/', type: 'file', ext: 'txt'});
  await contents('rename', 'holiday/untitled.txt', 'holiday/packing-list.txt');
  await until(/^POST .*packing-list.txt\/checkpoints/, () => command('docmanager:open', {path: 'holiday/packing-list.txt'}));
  await page.locator('.jp-FileEditor:visible').click();
  await page.keyboard.type('milk');
  await save();

  await until(/^PATCH .*api\/sessions/, () => command('notebook:create-new', {kernelName: 'python3', cwd: 'holiday/'}));
  await page.locator('.jp-Notebook:visible .jp-InputArea-editor').first().click();
  await page.keyboard.type('6*7');
  await command('notebook:run-cell');
  await save();
  await page.evaluate(() => window.jupyterapp.serviceManager.sessions.shutdownAll().then(() => {}));
  await contents('delete', 'holiday/Untitled.ipynb');
  await command('filebrowser:go-to-path', {path: '/'});
});
