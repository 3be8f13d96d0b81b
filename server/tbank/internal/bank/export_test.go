package bank

import "testing"

// Pin pins another root until the test ends.
func Pin(t *testing.T, sum string) {
	was := rootPin
	rootPin = sum
	t.Cleanup(func() { rootPin = was })
}
