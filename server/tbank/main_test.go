package tbank_test

import (
	"log"
	"os"
	"testing"

	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
)

func TestMain(m *testing.M) {
	if os.Getenv(shopEnv) == "" {
		banktest.Main(m)
	} else if err := serveShop(); err != nil {
		log.Fatal(err)
	}
}

var (
	has      = banktest.Has
	ownQuery = banktest.OwnQuery
)

// The routes that many tests expect.
const (
	onAPI      = "GET api.t-bank-app.ru"
	accounts   = onAPI + "/v1/accounts_light"
	operations = onAPI + "/v1/operations"
	ping       = "POST api.t-bank-app.ru/v1/ping"
	authorize  = "GET id.t-bank-app.ru/auth/authorize"
	step       = "POST id.t-bank-app.ru/auth/step"
	grant      = "POST id.t-bank-app.ru/auth/token/mobile"
)

func ok(payload string) string { return `{"resultCode":"OK","payload":` + payload + `}` }
