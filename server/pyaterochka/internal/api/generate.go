// Package api is the client generated from the built-in pack pyaterochka.
package api

//go:generate go run github.com/kalka-mcp/kalka/cmd/kalka contracts generate --pack pyaterochka --out .
