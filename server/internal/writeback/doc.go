// Package writeback lets a caller edit a document of which it has seen only a
// masked and shortened copy.
//
// A [Target] says which part of a write's body is which part of a read's answer.
// A [Memory] keeps what the caller was shown. An [Edit] puts the two together with
// the write's own fresh read, and makes the body that may be sent:
//
//   - What the caller sends back as it was shown becomes the fresh read's value at
//     the same place. List items are matched by id, or else by their whole content,
//     and never by position.
//   - A mask or a cut that cannot be matched for certain refuses the write.
//   - So does a value that someone else has changed since the caller read it.
//
// No error holds a value.
package writeback
