// Package payment is the one road for money: nothing else in kalka sends a
// request whose effect is money. [Pay] takes it, always in this order:
//
//  1. quote: the service is read, and the request is prepared but not sent;
//  2. limits: money is switched on, the sum is within the ceilings, and no earlier
//     attempt at the same payment is open or paid;
//  3. consent: the person is shown the quote and the attempts that it may repeat, and their answer is bound to it;
//  4. under a lock that works across processes: quote again and compare, then
//     limits and duplicates again;
//  5. the attempt is written to the [Journal], and synced;
//  6. the request is sent, once;
//  7. the outcome is recorded.
//
// If any step before the sixth fails, nothing is sent. If the process dies after
// the fifth, the attempt stays open. An open attempt is settled only by what the
// service's records show, or by the person: never by finding nothing. Either can also
// correct an ending, with [Journal.Correct]. One that
// awaits a second factor is finished by [Resume], and not sent again.
package payment
