package pyaterochka

import (
	"context"
	"slices"

	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
)

type statusView struct {
	StandIn       bool           `json:"made_up_stand_in,omitzero"`
	Session       bool           `json:"session_saved"` // which does not say that it still works
	Transport     string         `json:"transport"`
	Generation    string         `json:"api_generation"`
	StoreID       string         `json:"store_id,omitzero"`
	LocationSaved bool           `json:"location_saved"`
	Checkout      checkoutStatus `json:"checkout"`
	Ready         []string       `json:"ready_tools"`
	Blocked       []blockedTools `json:"blocked_tools"`
	Onboarding    *onboarding    `json:"authentication_onboarding,omitzero"`
}

type checkoutStatus struct {
	Enabled      bool          `json:"submit_enabled"`
	MaxTotal     string        `json:"max_total,omitzero"`
	Remembered   string        `json:"remembered_payment_method_id,omitzero"`
	OpenAttempts []attemptView `json:"open_attempts,omitempty"`
}

type attemptView struct {
	ID      string           `json:"attempt_id"`
	State   string           `json:"state"`
	OrderID server.Text      `json:"order_id"`
	Total   upstream.Decimal `json:"total"`
}

// blockedTools are those that one thing stands in the way of.
type blockedTools struct {
	Tools []string `json:"tools"`
	obstacle
}

type onboarding struct {
	Message string   `json:"message"`
	Command string   `json:"command"`
	Steps   []string `json:"steps"`
	OrHAR   string   `json:"or_from_a_har"`
}

func (v *visit) status(ctx context.Context, _ struct{}) (statusView, error) {
	has, err := v.access()
	if err != nil {
		return statusView{}, err
	}
	view := statusView{
		StandIn: v.pack.Home().IsStandIn(), Session: has.account,
		Transport: v.config.String(pack.SettingTransport), Generation: v.pack.Generation(), StoreID: v.config.String(settingStore),
		LocationSaved: v.config.String(settingLat) != "" && v.config.String(settingLon) != "",
		Checkout: checkoutStatus{
			Enabled: v.config.Bool(settingEnabled), MaxTotal: v.config.String(settingMaxTotal), Remembered: v.config.String(settingMethod),
		},
	}
	attempts, _ := v.journal.Recent() // a journal that cannot be read is reported as an obstacle
	for _, a := range attempts {
		if a.State.Open() {
			view.Checkout.OpenAttempts = append(view.Checkout.OpenAttempts, attemptView{a.ID, string(a.State), server.Text(a.Refs[refOrder]), roubles(a.Amount)})
		}
	}
	for _, tool := range v.tools {
		view.add(tool.Name, obstacleOf(v.hindrance(ctx, tool.Spec, has)))
	}
	if !view.Session {
		view.Onboarding = v.onboarding()
	}
	return view, nil
}

// add lists a tool as ready, or under its obstacle with the first step past it.
func (view *statusView) add(tool string, o *obstacle) {
	if o == nil {
		view.Ready = append(view.Ready, tool)
		return
	}
	o.Next = o.Next[:min(len(o.Next), 1)]
	if i := slices.IndexFunc(view.Blocked, func(b blockedTools) bool { return b.Message == o.Message }); i >= 0 {
		view.Blocked[i].Tools = append(view.Blocked[i].Tools, tool)
	} else {
		view.Blocked = append(view.Blocked, blockedTools{[]string{tool}, *o})
	}
}

func (v *visit) onboarding() *onboarding {
	return &onboarding{
		Message: "No session is saved. The person runs the command in a terminal. It opens a separate browser window, and guides them through the steps. " +
			"They register there too if they have no account. Never ask them for a phone number, an SMS code or a cookie. No restart is needed.",
		Command: v.pack.TeachCommand("cart_list"),
		Steps:   []string{"Log in, and choose the address.", "Fill the cart.", "Choose a slot, the flat and a way to pay.", "Press Pay, which is held back."},
		OrHAR:   v.pack.Command("import-har", "FILE", "--transport", "chrome"),
	}
}
