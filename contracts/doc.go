// Package contracts holds the reviewed promise for each operation of an API,
// and says where traffic departs from it.
//
// A [Contract] has a signature, from which code is generated, and variants,
// which say how the operation looks on the wire and can be replaced with no
// rebuild. [Check] compares one contract with one fixture, and [Verify] a set
// of contracts with a recording. Both answer in findings, under the rules that
// [Rules] lists.
//
// A false alarm is treated as a fault. What traffic does not show, such as the
// items of an empty list, is never taken to be gone.
//
// The package does no I/O. Package pack stores contracts, and package upstream
// sends requests by them.
package contracts
