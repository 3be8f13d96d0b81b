// Package bench holds the capture proxy's benchmarks, which cmd/kalka/internal/bench
// runs with the others. Each runs its proxies in processes of their own, so that
// the client and the server are not measured.
//
//	go test ./capture/internal/bench -run '^$' -bench CPU -benchtime 20000x
//	go test ./capture/internal/bench -run '^$' -bench Heap -benchtime 1x
package bench
