// Package openapi turns a pack into an OpenAPI 3.1 document, and an OpenAPI 3.0
// to 3.2 document into contracts.
//
// [Export] gives the same bytes for the same pack, and no example values. What
// OpenAPI cannot say is in x-kalka-* extensions, which [Read] takes back.
//
// [Read] follows references inside the document alone: it opens no file and
// fetches no URL. An operation that it cannot express is named and skipped. What
// a schema leaves open is never checked, so it raises no false alarm.
package openapi
