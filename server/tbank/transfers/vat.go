package transfers

import (
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server/consent"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

var (
	mentionsVAT = lazyregexp.New(`(^|\PL)(ндс|vat)($|\PL)`)
	deniesVAT   = lazyregexp.New(`без (налога )?\(?ндс|ндс\)?[ :,-]*(не |нет|0 ?%|0([.,-]00)?( |$))|не облага|(no|without) vat`)
)

// vatConflict warns where the purpose and the payment's mark disagree about VAT.
func vatConflict(l locale.Language, fields map[string]string) []consent.Line {
	purpose := bank.Fold(fields[fieldPurpose])
	var says locale.Words
	switch denied := deniesVAT.MatchString(purpose); {
	case !mentionsVAT.MatchString(purpose):
		return nil
	case fields[fieldVAT] == noVAT && !denied:
		says = locale.Words{RU: "в назначении он есть, а платёж помечен «не облагается»", EN: "the purpose states it, but the payment is marked as having none"}
	case fields[fieldVAT] == withVAT && denied:
		says = locale.Words{RU: "по назначению его нет, а платёж помечен «включён»", EN: "the purpose says there is none, but the payment is marked as including it"}
	default:
		return nil
	}
	return []consent.Line{consent.NewLine("НДС РАСХОДИТСЯ", "VAT DIFFERS", l.Say(says))}
}
