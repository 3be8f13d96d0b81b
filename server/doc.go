// Package server serves a table of tools over MCP's stdio transport, in both the
// 2026 protocol and the earlier ones.
//
// A tool is a [Spec] and a function from a struct of arguments to a struct of
// results; see [NewTool]. Around every call the server promises that
//
//   - the function runs in an [upstream.Scope] of the tool's declared effect;
//   - its arguments are within their bounds, and no number has been a float64;
//   - its result holds no invisible character and no remembered secret;
//   - a failure is an [Error], whose text starts with a stable code;
//   - a call that is slow reports progress, and within a minute its client is told
//     to make the same call again, which waits for the first and runs nothing anew;
//   - a panic fails that call alone;
//   - a person's answer to [Ask] counts once, and for that call alone.
//
// No method of [Tool], [Error], [Log], [Prompt] or [Question] names a type of the MCP
// SDK. If one did, every service's package would compile the SDK's generic types again.
package server
