// Deploys a flow of an inject node and a debug node, and presses the first.
const inject = 'a1b2c3d4e5f60718', debug = '0badc0de12345678';
const nodes = [
  {id: inject, type: 'inject', name: 'Wake the boiler', props: [{p: 'payload'}], repeat: '', crontab: '', once: false, onceDelay: 0.1,
    topic: '', payload: '', payloadType: 'date', x: 200, y: 100, wires: [[debug]]},
  {id: debug, type: 'debug', name: 'boiler log', active: true, tosidebar: true, x: 420, y: 100, wires: []},
];

require('./session')({}, async (page, until) => {
  const loaded = async () => {
    await page.waitForSelector('.red-ui-palette-node');
    await page.waitForSelector('#red-ui-loading-progress', {state: 'hidden'});
    await page.waitForFunction(() => RED.workspaces.active());
  };
  await page.goto('http://127.0.0.1:1880/');
  await page.fill('#node-dialog-login-username', 'marigold');
  await page.fill('#node-dialog-login-password', 'pw-marigold-1');
  await page.click('#node-dialog-login-submit');
  await loaded();

  await page.evaluate(nodes => {
    RED.nodes.import(nodes.map(node => ({...node, z: RED.workspaces.active()})));
    RED.nodes.dirty(true);
    RED.view.redraw(true);
  }, nodes);
  await until(/^POST .*flows/, () => page.click('#red-ui-header-button-deploy'));
  const button = page.locator(`[id="${inject}"] .red-ui-flow-node-button:not(.red-ui-flow-node-button-disabled) .red-ui-flow-node-button-button`);
  await page.locator('#red-ui-editor-shade').waitFor({state: 'hidden'});
  await until(/^POST .*inject/, () => button.click({force: true, position: {x: 4, y: 6}}));
  await page.reload();
  await loaded();
});
