// A Vendure shop with its admin page, kept in memory.
const vendure = require('@vendure/core');
const {AdminUiPlugin} = require('@vendure/admin-ui-plugin');
const crypto = require('crypto');

const hash = text => crypto.createHash('sha256').update(text).digest('hex');

async function main() {
  const app = await vendure.bootstrap({
    apiOptions: {hostname: '127.0.0.1', port: 3000, adminApiPath: 'admin-api', shopApiPath: 'shop-api'},
    authOptions: {
      tokenMethod: ['bearer', 'cookie'],
      superadminCredentials: {identifier: 'marigold', password: 'pw-marigold-1'},
      cookieOptions: {secret: 'x'},
      // bcrypt needs a native module, which is not built.
      passwordHashingStrategy: {hash: async text => hash(text), check: async (text, stored) => hash(text) === stored},
    },
    dbConnectionOptions: {type: 'sqljs', database: new Uint8Array([]), synchronize: true},
    paymentOptions: {paymentMethodHandlers: [vendure.dummyPaymentHandler]},
    plugins: [vendure.DefaultSearchPlugin, AdminUiPlugin.init({route: 'admin', port: 3002, hostname: '127.0.0.1'})],
  });
  await app.get(vendure.Populator).populateInitialData({
    defaultLanguage: 'en',
    defaultZone: 'Europe',
    countries: [{name: 'France', code: 'FR', zone: 'Europe'}],
    taxRates: [{name: 'Standard', percentage: 20}],
    shippingMethods: [],
    paymentMethods: [],
    collections: [],
  });
  await app.get(vendure.JobQueueService).start();
  console.log('READY');
}

main().catch(error => {
  console.error(error);
  process.exit(1);
});
