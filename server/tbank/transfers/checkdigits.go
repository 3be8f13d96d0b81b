package transfers

import (
	"strings"

	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

// checkDigits refuses bank details that cannot be right. The bank's own patterns
// test only their form, so it is for digits of the right form.
func checkDigits(fields map[string]string) error {
	var wrong string
	bik := fields[fieldBIK]
	switch {
	case !validINN(fields[fieldINN]):
		wrong = "the INN"
	case !validAccount(fields[fieldAccount], bik):
		wrong = "the account number, or the BIK,"
	case fields[fieldCorr] != "" && !validAccount(fields[fieldCorr], bik):
		wrong = "the correspondent account, or the BIK,"
	default:
		return nil
	}
	return server.Errorf(remit.InvalidFields, "Nothing was sent: %s has a wrong check digit, so it was mistyped or misread. Ask the user to compare it with the invoice.", wrong)
}

// innWeights are the tax service's. A check digit takes as many as there are digits before it, from the end.
var innWeights = []int{3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8}

func validINN(inn string) bool {
	checks := func(at int) bool { return weigh(inn[:at], innWeights[len(innWeights)-at:])%11%10 == int(inn[at]-'0') }
	switch len(inn) {
	case 10:
		return checks(9)
	case 12:
		return checks(10) && checks(11)
	}
	return false
}

// validAccount follows the Bank of Russia's order No. 515. The rules for treasury
// accounts, which it predates, are assumed from published details.
func validAccount(account, bik string) bool {
	if len(bik) != 9 || len(account) != 20 {
		return false
	}
	prefix := bik[6:]
	switch {
	case strings.HasPrefix(account, "03"): // a treasury account has no key that can be checked
		return true
	case strings.HasPrefix(account, "30101"), strings.HasPrefix(account, "40102"), bik[6:8] == "00":
		prefix = "0" + bik[4:6]
	}
	return weigh(prefix+account, []int{7, 1, 3})%10 == 0
}

// weigh adds up digits times their weights, which repeat.
func weigh(digits string, weights []int) (sum int) {
	for i, digit := range []byte(digits) {
		sum += int(digit-'0') * weights[i%len(weights)]
	}
	return sum
}
