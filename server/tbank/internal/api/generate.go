package api

//go:generate go run github.com/kalka-mcp/kalka/cmd/kalka contracts generate --pack tbank --out .
