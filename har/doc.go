// Package har turns recorded or live HTTP traffic into [Exchange] values.
//
// A [Reader] streams a HAR file or a Burp "Save items" export, one entry at a
// time, in memory that does not grow with the file. [NewExchange] makes the
// same value from a live request and its answer. Both decode bodies as
// [DecodeBody] does, so traffic looks the same however it arrived.
//
// The package opens no file and no connection, and its errors never quote the
// input, which is full of secrets.
package har
