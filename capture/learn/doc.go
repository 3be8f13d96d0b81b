// Package learn fills in a pack's variants from the user's own traffic, while
// its values are still in memory.
//
// A [Learner] is shown exchanges. For each operation that has no known route, an
// assumed request, an unbound field or drift, it then asks a [Teacher] which
// request is the operation, what each of its values is, and where the answer
// holds each field of the result. Signatures never change, so what is learned
// works with no rebuild.
//
// A caller that knows what a service's operations mean can instead look at the
// [Evidence] and draw each [Conclusion] itself, as kalka setup does.
//
// No value reaches a file or an error, except a constant that the teacher let
// stand and a secret that goes to the vault. A constant that looks secret or
// personal is refused. An amount, a recipient and a money request are never
// learned without being confirmed.
package learn
