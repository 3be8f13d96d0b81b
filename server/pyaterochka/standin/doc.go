// Package standin is a made-up shop that answers on Pyaterochka's routes, for
// tests and for kalka serve pyaterochka --demo.
//
// What other clients have published of the real API, it follows. Everything
// else is invented so that the walks have something to teach: the goods and
// prices, the seven unknown routes, and the fields that hold the cart's version,
// minimum, slot and payment method. Nothing here is evidence about the real shop.
//
// It shares no type with kalka's client, so that a mistake in one is not
// repeated by the other. Like the real shop as it is reported, it takes no amount
// in a payment. It also charges a repeated payment again, so that one shows.
//
// It is not for use outside kalka.
package standin
