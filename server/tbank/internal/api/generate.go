// Package api is the client generated from the built-in pack tbank.
package api

//go:generate go run github.com/kalka-mcp/kalka/cmd/kalka contracts generate --pack tbank --out .
