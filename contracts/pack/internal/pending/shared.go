package pending

import (
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack/internal/store"
)

// SharedName names the file of traffic that broke a variant, in a folder that
// all packs share. The name comes from the route and the outline of the accepted
// answer, so a moved or copied pack finds it, also after a rename or a new
// result, and a pack that expects another answer does not.
func SharedName(c *contracts.Contract, v *contracts.Variant) string {
	digest := sha256.New()
	fmt.Fprintln(digest, c.RouteOf(v).Key())
	for at, shape := range v.Answer.All() {
		fmt.Fprintf(digest, "%v %v\n", at, shape.Types())
	}
	return path.Join(store.PendingDir, store.Letters(digest.Sum(nil)[:24])+".json")
}
