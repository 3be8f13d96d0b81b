// Runs a driver's steps in Chromium. With CAPTURE_PORT it takes over the window that
// kalka capture opened. Otherwise it starts $CHROMIUM, and writes session.har.
const {chromium} = require('playwright-core');

async function open(options) {
  const viewport = {width: 1400, height: 1000};
  if (process.env.CAPTURE_PORT) {
    const browser = await chromium.connectOverCDP('http://127.0.0.1:' + process.env.CAPTURE_PORT, {timeout: 120000});
    const page = browser.contexts()[0].pages()[0] ?? await browser.contexts()[0].waitForEvent('page');
    await page.setViewportSize(viewport);
    const close = async () => (await browser.newBrowserCDPSession()).send('Browser.close').catch(() => {});
    return {page, close};
  }
  const browser = await chromium.launch({executablePath: process.env.CHROMIUM, args: ['--disable-gpu']});
  const context = await browser.newContext({viewport, recordHar: {path: 'session.har', content: 'embed'}, ...options});
  const close = async () => {
    await context.close();
    await browser.close();
  };
  return {page: await context.newPage(), close};
}

// The steps get the page, and until(pattern, action), which does the action and waits
// for the answer to a request whose "METHOD URL BODY" matches the pattern.
module.exports = async (options, steps) => {
  const {page, close} = await open(options);
  page.setDefaultTimeout(120000);
  const until = async (pattern, action) => {
    const matches = r => pattern.test(`${r.request().method()} ${r.url()} ${r.request().postData() ?? ''}`) && r.status() < 400;
    const [answer] = await Promise.all([page.waitForResponse(matches), action?.()]);
    await answer.finished();
  };
  try {
    await steps(page, until);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await close();
  process.exit();
};
