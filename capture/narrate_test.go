package capture

import (
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestThePersonIsWarnedBeforeAllowingWhatIsNamedLikeAPayment(t *testing.T) {
	for h, want := range map[Hold]bool{
		{1, HeldWrite, "POST shop.example/v9/orders/{id}/pay-by-card"}: true,
		{2, HeldWrite, "POST shop.example/graphql#PlaceOrder"}:         true,
		{3, HeldWrite, "POST shop.example/ajax?action=charge"}:         true,
		{4, HeldWrite, "POST shop.example/api/orders"}:                 true,
		{5, HeldHost, "securepay.bank.example"}:                        true,
		{6, HeldWrite, "POST shop.example/orders/{id}/items"}:          false,
		{7, HeldHost, "fonts.example"}:                                 false,
		{8, HeldMoney, "POST shop.example/pay"}:                        false, // which cannot be allowed
	} {
		var terminal strings.Builder
		newNarrator(RunOptions{Narrate: &terminal}).held(h)
		_, _, page := h.Refusal(http.Header{})
		for _, text := range []string{terminal.String(), string(page)} {
			assert.Check(t, strings.Contains(text, "spend real money") == want, text)
		}
	}
}
