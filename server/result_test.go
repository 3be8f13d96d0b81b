package server_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
)

const secret = "s3ss10n-kept-in-vault"

func init() { redact.Remember(secret) }

func returning[Out any](s server.Spec, out Out, err error) server.Tool {
	return server.NewTool(s, func(context.Context, none) (Out, error) { return out, err })
}

func resultOf(t *testing.T, out any, err error) *servertest.Result {
	t.Helper()
	return connect(t, returning(spec("get", contracts.Read), out, err)).Call("get", "")
}

func TestResultsAreInertAndNotMangled(t *testing.T) {
	for _, test := range []struct {
		out  any
		want string
	}{
		{map[string]string{"inn": "7707083893", "account": "40817810099910004312"}, `{"account":"40817810099910004312","inn":"7707083893"}`},
		{map[string]int64{"id": 9007199254740993}, `{"id":9007199254740993}`},
		{"mi\u200blk\u202e\x1b\U000E0041\xff", `{"result":"milk�"}`},
		{"row 1\r\nrow 2", `{"result":"row 1\nrow 2"}`},
		{[]string{"id=" + secret, secret[:5] + "\u200b" + secret[5:]}, `{"result":["id=[redacted]","[redacted]"]}`},
		{map[string]int{secret: 1, "a": 2, "a\u200b": 3}, `{"a":2,"a (2)":3,"[redacted]":1}`},
		{server.Text("a\n\nb"), `{"result":"a b"}`},
		{server.Text(strings.Repeat("я", 290) + secret), `{"result":"` + strings.Repeat("я", 290) + `[redacted]"}`},
		{server.Text(strings.Repeat("я", 301)), `{"result":"` + strings.Repeat("я", 299) + `…"}`},
		{server.LongText(strings.Repeat("я\n", 2001)), `{"result":"` + strings.Repeat(`я\n`, 1999) + `я…"}`},
		{[]server.Hidden{"Tverskaya 1", ""}, `{"result":["[redacted]",""]}`},
		{[]server.LastFour{"2200 7001 2345 6789", "**** 1234", "123456", ""}, `{"result":["****6789","****1234","[redacted]",""]}`},
		{upstream.Some(server.Hidden("x")), `{"result":"[redacted]"}`},
	} {
		assert.Check(t, is.Equal(resultOf(t, test.out, nil).Text, test.want))
	}
}

func TestImagesAndProgress(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		tool := server.NewTool(spec("qr", contracts.Read), func(ctx context.Context, _ none) (none, error) {
			server.Progress(ctx, 1, 2, "half\n"+secret)
			server.AttachImage(ctx, "image/png", []byte("\x89PNG"))
			return none{}, nil
		})
		r := servertest.Connect(t, service(tool), servertest.Options{Era: era}).OK("qr", "")
		assert.DeepEqual(t, r.Progress, []servertest.Progress{{Done: 1, Total: 2, Message: "half [redacted]"}})
		assert.Assert(t, is.Len(r.Images, 1))
		assert.Equal(t, r.Images[0].MIMEType+string(r.Images[0].Data), "image/png\x89PNG")
	})
}

// The folder's name would not survive the patterns, nor the masking of secrets.
const mend = "kalka contracts bind --pack '/home/79161234567/" + secret + "/a@b.example' cart_get total sum"

func drift(answer string) *upstream.Error {
	e := &upstream.Error{
		Code: upstream.ContractDrift, Operation: "cart_get", Fate: upstream.Answered, Message: "cart_get has changed.", Next: []string{mend},
		Findings: contracts.Findings{{Rule: "FIELD_REMOVED", Operation: "cart_get", Field: "total", Expected: "number", Got: "nothing", Next: mend}},
	}
	if answer != "" {
		e.Answer = &upstream.Answer{Result: []byte(answer)}
	}
	return e
}

func TestUpstreamErrorsKeepTheirCommands(t *testing.T) {
	r := resultOf(t, nil, fmt.Errorf("after mailing a@b.example: %w", drift("")))
	assert.Equal(t, r.Text, "CONTRACT_DRIFT: after mailing [redacted]: cart_get has changed.\n"+
		"  FIELD_REMOVED: cart_get: total: expected number, got nothing\nNext, for the person, in a terminal:\n  "+mend)
	assert.DeepEqual(t, r.Commands(), []string{mend})
	assert.DeepEqual(t, r.Error.Next, []string{mend})
	assert.Equal(t, r.Get("error.findings[0].next"), mend)
	assert.Equal(t, r.Error.Fate, upstream.Answered)
}

func TestErrorTexts(t *testing.T) {
	unknown := &upstream.Error{Code: upstream.OutcomeUnknown, Message: "Lost."}
	detailed := server.Errorf("TWO_BANKS", "Choose.").Then("Call again.")
	detailed.Details = map[string]int64{"id": 9007199254740993}
	for want, err := range map[string]error{
		"CART_EMPTY: 1500.00 for 7707083893":                                           server.Errorf("CART_EMPTY", "%s for %d", "1500.00", 7707083893),
		"NOT_ALLOWED: no: mail [redacted]":                                             server.Errorf(upstream.NotAllowed, "no: %w", errors.New("mail a@b.example")),
		"BAD: name kalka logout shop [redacted]":                                       server.Errorf("BAD", "name\n%s", "kalka logout shop "+secret),
		"TOOL_FAILED: open [redacted]: a b":                                            errors.New("open a@b.example: a\nb"),
		"CANCELLED: context canceled":                                                  context.Canceled,
		"OUTCOME_UNKNOWN: A: First. Lost.":                                             errors.Join(server.Errorf("A", "First."), unknown),
		`SERVICE_ERROR: No. The service said: "E1 out"`:                                &upstream.Error{Code: upstream.ServiceError, Message: "No.", ServiceCode: "E1", ServiceMessage: "out"},
		"CONTRACT_UNVERIFIED: pay is unknown.\nNext:\n  Teach it.":                     &pack.Unverified{Operation: "pay", Reason: "is unknown", Next: "Teach it."},
		"TWO_BANKS: Choose.\nNext:\n  Call again.\nDetails: {\"id\":9007199254740993}": detailed,
	} {
		r := resultOf(t, nil, err)
		assert.Check(t, is.Equal(r.Text, want))
		assert.Check(t, strings.HasPrefix(want, r.Error.Code+": "))
		assert.Check(t, !strings.Contains(string(r.JSON), secret))
	}
}

func TestDriftedReadReturnsWhatIsIntact(t *testing.T) {
	err := drift(`{"id":9007199254740993,"email":"a@b.example","items":[` + strings.Repeat(`"milk",`, 9999) + `"tea"]}`)
	c := connect(t,
		returning(spec("read", contracts.Read), none{}, err),
		returning(spec("write", contracts.Write), none{}, err),
		returning(server.Spec{Name: "card", Effect: contracts.Read, NoPartial: true}, none{}, err),
		returning(server.Spec{Name: "save", Effect: contracts.Read, Local: true}, none{}, err),
	)
	r := c.Call("read", "")
	assert.Assert(t, r.Error == nil)
	assert.Equal(t, r.Code(), "CONTRACT_DRIFT")
	assert.DeepEqual(t, r.Commands(), []string{mend})
	assert.Equal(t, r.Get("finding.findings.0.field"), "total")
	assert.Equal(t, r.Get("result.id")+" "+r.Get("result.email"), "9007199254740993 [redacted]")
	assert.Equal(t, r.Get("truncated.cuts.0"), `{"path":"items","kept":`+r.Get("result.items.#")+`,"of":10000,"unit":"items"}`)
	for _, name := range []string{"write", "card", "save"} {
		assert.Check(t, !strings.Contains(string(c.Fails(name, "", "CONTRACT_DRIFT").JSON), "milk"))
	}
}

func TestABugFailsOneCall(t *testing.T) {
	crash := func(context.Context, none) (none, error) { panic("Ivan Petrov") }
	var typedNil *server.Error
	c := connect(t,
		server.NewTool(spec("read", contracts.Read), crash), server.NewTool(spec("write", contracts.Write), crash),
		returning(spec("unwritable", contracts.Money), time.Second, nil), returning(spec("nil", contracts.Read), 1, typedNil),
		echo[none](spec("fine", contracts.Read)),
	)
	assert.Check(t, is.Contains(c.Fails("read", "", "TOOL_FAILED").Text, "TestABugFailsOneCall.func1, line"))
	assert.Check(t, is.Contains(c.Fails("write", "", "OUTCOME_UNKNOWN").Text, "Do not call it again"))
	assert.Check(t, is.Contains(c.Fails("unwritable", "", "OUTCOME_UNKNOWN").Text, "time.Duration"))
	c.Fails("nil", "", "TOOL_FAILED")
	c.OK("fine", "")
	assert.Check(t, !strings.Contains(c.Stdout(), "Ivan"))
}

func TestAToolThatChangesSomethingTakesNoMask(t *testing.T) {
	type args struct {
		Address string `json:"address"`
	}
	tool := server.NewTool(server.Spec{Name: "move", Effect: contracts.Write}, func(context.Context, args) (bool, error) { return true, nil })
	c := servertest.Connect(t, server.Service{Name: "s", Tools: []server.Tool{tool}}, servertest.Options{})
	c.Fails("move", `{"address":"[redacted], flat 5"}`, "INVALID_ARGUMENT")
	c.OK("move", `{"address":"1 Long Road"}`)
}
