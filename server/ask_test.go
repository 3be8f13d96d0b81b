package server_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/servertest"
)

type transfer struct {
	To     upstream.ID      `json:"to"`
	Amount upstream.Decimal `json:"amount"`
}

const transferArgs = `{"to":9007199254740993,"amount":10.50}`

var (
	consent = server.Question{Message: "Pay?\nTotal: 10.50\u202e"}
	details = server.Question{Message: "From where?", Fields: []server.Field{
		{Name: "account", Choices: []server.Choice{{Value: "a1", Title: "Main"}, {Value: "a2"}}},
		{Name: "sure", Confirm: true},
		{Name: "note", MaxLength: 5, Optional: true},
	}}
)

// A till has two tools that ask the same questions, and counts what was accepted.
type till struct{ paid atomic.Int32 }

func (b *till) service(first server.Question, more ...server.Question) server.Service {
	pay := func(ctx context.Context, in transfer) ([]server.Answer, error) {
		quoted, answers, ok := server.Answered[transfer](ctx)
		if !ok {
			return nil, server.Ask(in, first, more...)
		}
		if quoted == in && answers[len(answers)-1].Action == server.Accepted {
			b.paid.Add(1)
		}
		return answers, nil
	}
	return service(server.NewTool(spec("pay", contracts.Money), pay), server.NewTool(spec("other", contracts.Money), pay))
}

func actionOf(r *servertest.Result) server.Action {
	var out struct {
		Answers []server.Answer `json:"result"`
	}
	r.Decode(&out)
	return out.Answers[0].Action
}

func TestAskTakesSeveralQuestions(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		var b till
		c := servertest.Connect(t, b.service(details, consent), servertest.Options{Era: era, Person: servertest.Accept})
		assert.Equal(t, c.OK("pay", transferArgs).Get("result.0.Values"), `{"account":"a1"}`)
		assert.Equal(t, b.paid.Load(), int32(1))
		forms := map[string]servertest.Form{}
		for _, f := range c.Forms() {
			forms[f.Message] = f
		}
		assert.Check(t, forms["Pay?\nTotal: 10.50"].Fields["confirm"].Confirm, "a form with no fields needs a box")
		assert.DeepEqual(t, forms["From where?"].Fields["account"].Choices, []server.Choice{{Value: "a1", Title: "Main"}, {Value: "a2", Title: "a2"}})
	})
}

func TestAskCanTakeSeveralRounds(t *testing.T) {
	type picked string
	steps := server.NewTool(spec("steps", contracts.Write), func(ctx context.Context, _ none) (string, error) {
		if account, answers, ok := server.Answered[picked](ctx); ok && answers[0].Action == server.Accepted {
			return "paid from " + string(account), nil
		}
		if _, answers, ok := server.Answered[none](ctx); ok {
			return "", server.Ask(picked(answers[0].Values["account"]), consent)
		}
		return "", server.Ask(none{}, details)
	})
	endless := server.NewTool(spec("endless", contracts.Read), func(context.Context, none) (none, error) { return none{}, server.Ask(1, consent) })
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		c := servertest.Connect(t, service(steps, endless), servertest.Options{Era: era, Person: servertest.Accept})
		assert.Equal(t, c.OK("steps", "").Get("result"), "paid from a1")
		c.Fails("endless", "", "TOOL_FAILED")
		assert.Check(t, is.Len(c.Forms(), 2+8))
	})
}

func TestOnlyASoundAnswerIsAcceptance(t *testing.T) {
	sound := servertest.Reply{Action: "accept"}.With("account", "a2").With("sure", true)
	for name, test := range map[string]struct {
		reply servertest.Reply
		want  server.Action
	}{
		"sound":          {sound.With("note", "пять!"), server.Accepted},
		"declined":       {servertest.Reply{Action: "decline", Content: sound.Content}, server.Declined},
		"not ticked":     {sound.With("sure", false), server.Declined},
		"cancelled":      {servertest.Reply{Action: "cancel", Content: sound.Content}, server.Dismissed},
		"odd action":     {servertest.Reply{Action: "Accept", Content: sound.Content}, server.Dismissed},
		"no content":     {servertest.Reply{Action: "accept"}, server.Dismissed},
		"quoted tick":    {sound.With("sure", "true"), server.Dismissed},
		"list for tick":  {sound.With("sure", []any{true}), server.Dismissed},
		"other choice":   {sound.With("account", "a3"), server.Dismissed},
		"number":         {sound.With("note", 1), server.Dismissed},
		"long text":      {sound.With("note", "123456"), server.Dismissed},
		"unasked answer": {sound.With("amount", "1"), server.Dismissed},
	} {
		t.Run(name, func(t *testing.T) {
			s := new(till).service(details)
			modern := servertest.Connect(t, s, servertest.Options{Manual: true})
			assert.Equal(t, actionOf(modern.Resume("pay", transferArgs, modern.Call("pay", transferArgs).State, test.reply)), test.want)
			legacy := servertest.Connect(t, s, servertest.Options{Era: servertest.Legacy, Person: func(servertest.Form) servertest.Reply { return test.reply }})
			assert.Equal(t, actionOf(legacy.OK("pay", transferArgs)), test.want)
		})
	}
}

var yes = servertest.Reply{Action: "accept"}.With("confirm", true)

func TestAStateWorksOnceForOneCall(t *testing.T) {
	var b till
	c := servertest.Connect(t, b.service(consent), servertest.Options{Manual: true})
	ask := func() string { return c.Call("pay", transferArgs).State }
	refused := func(tool, args, state string) {
		t.Helper()
		assert.Equal(t, c.Resume(tool, args, state, yes).Code(), "ANSWER_INVALID")
	}
	refused("pay", transferArgs, "made-up")
	refused("pay", transferArgs, "")
	refused("other", transferArgs, ask())
	refused("pay", `{"to":9007199254740992,"amount":10.50}`, ask())
	spoiled := ask()
	refused("pay", `{"to":9007199254740993,"amount":1050}`, spoiled)
	refused("pay", transferArgs, spoiled)
	assert.Equal(t, actionOf(c.Resume("pay", transferArgs, ask())), server.Dismissed)
	assert.Equal(t, actionOf(c.Resume("pay", transferArgs, ask(), servertest.Reply{Action: "accept"})), server.Dismissed)
	assert.Equal(t, b.paid.Load(), int32(0))

	state := ask()
	var replays sync.WaitGroup
	for range 20 {
		replays.Go(func() { c.Resume("pay", `{"amount":10.50, "to":9007199254740993}`, state, yes) })
	}
	replays.Wait()
	assert.Equal(t, b.paid.Load(), int32(1))

	oldest := ask()
	for range 256 {
		state = ask()
	}
	refused("pay", transferArgs, oldest)
	assert.Equal(t, actionOf(c.Resume("pay", transferArgs, state, yes)), server.Accepted)
}

func TestAQuestionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b till
		c := servertest.Connect(t, b.service(consent), servertest.Options{Manual: true})
		state := c.Call("pay", transferArgs).State
		time.Sleep(10 * time.Minute)
		assert.Equal(t, c.Resume("pay", transferArgs, state, yes).Code(), "ANSWER_INVALID")

		slow := func(servertest.Form) servertest.Reply { time.Sleep(11 * time.Minute); return yes }
		servertest.Connect(t, b.service(consent), servertest.Options{Era: servertest.Legacy, Person: slow}).Fails("pay", transferArgs, "ANSWER_INVALID")
		time.Sleep(2 * time.Minute)
		assert.Equal(t, b.paid.Load(), int32(0))
	})
}

func TestProgressIsReportedWhileAFormIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b till
		slow := func(servertest.Form) servertest.Reply { time.Sleep(62 * time.Second); return yes }
		c := servertest.Connect(t, b.service(consent), servertest.Options{Era: servertest.Legacy, Person: slow})
		reports := c.OK("pay", transferArgs).Progress
		assert.Assert(t, is.Len(reports, 12))
		for i, report := range reports {
			assert.Equal(t, report.Done, i+1)
		}
		assert.Equal(t, b.paid.Load(), int32(1))
	})
}

func TestAClientThatCannotAsk(t *testing.T) {
	servertest.EachEra(t, func(t *testing.T, era servertest.Era) {
		var b till
		s := b.service(consent)
		s.Tools = append(s.Tools, server.NewTool(spec("can", contracts.Read), func(ctx context.Context, _ none) (bool, error) { return server.CanAsk(ctx), nil }))
		c := servertest.Connect(t, s, servertest.Options{Era: era})
		assert.Equal(t, c.OK("can", "").Get("result"), "false")
		c.Fails("pay", transferArgs, "CANNOT_ASK")
		assert.Equal(t, c.Resume("pay", transferArgs, "made-up", yes).Code(), "ANSWER_INVALID")
		assert.Equal(t, b.paid.Load(), int32(0))
		assert.Equal(t, servertest.Connect(t, s, servertest.Options{Era: era, Person: servertest.Decline}).OK("can", "").Get("result"), "true")
	})
}
