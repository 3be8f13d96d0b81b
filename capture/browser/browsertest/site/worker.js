// Serves as a dedicated, a shared and a service worker. Each pays when asked.
importScripts("/pay.js");

const serve = async ({ data: by, ports }) => ports[0].postMessage(await pay(payURL(by)));
onmessage = serve;
onconnect = ({ ports }) => (ports[0].onmessage = serve);
