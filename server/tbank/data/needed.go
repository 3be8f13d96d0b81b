package data

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/internal/cut"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// excerpt masks and cuts an answer as any other of unknown shape, but leaves whole
// what another tool takes as an argument, however much it looks like a phone or a tax number.
func excerpt(answer upstream.Raw, maxChars int) server.Excerpt {
	if len(answer) == 0 {
		return server.Excerpt{}
	}
	whole := redact.JSONOptions{Keep: needed}.Filter(answer)
	short, losses := cut.JSON(whole, cmp.Or(maxChars, math.MaxInt32))
	e := server.Excerpt{Result: short}
	if len(losses) > 0 {
		e.Truncated = &server.Truncation{Bytes: len(whole), More: bank.HowToGetMore(len(whole), maxChars)}
		for _, loss := range losses {
			e.Truncated.Cuts = append(e.Truncated.Cuts, server.Cut(loss))
		}
	}
	return e
}

var (
	// shortIDs are the keys of ids that list_accounts and list_cards show anyway.
	shortIDs = []string{"account", "accounts", "card", "ucid"}
	// transferFields are what a transfer takes from a lookup. The bank has masked the name already.
	transferFields = []string{"bankMemberId", "maskedFIO"}
)

// maxShortID is the length of an account's id. A card's or an account's number is longer.
const maxShortID = 10

// needed reports whether another tool takes the value under these names as an argument.
func needed(names []string, value string) bool {
	if len(names) == 0 || slices.ContainsFunc(names, redact.IsSecretName) {
		return false
	}
	if i := slices.Index(names, "paymentFields"); i >= 0 {
		return !slices.ContainsFunc(names[i:], isCardName)
	}
	name := names[len(names)-1]
	isShortID := len(value) <= maxShortID && strings.Trim(value, "0123456789") == ""
	return slices.Contains(transferFields, name) || slices.Contains(shortIDs, name) && isShortID
}

func isCardName(name string) bool {
	name = strings.ToLower(name)
	return name == "pan" || strings.Contains(name, "card")
}
