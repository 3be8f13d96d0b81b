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
	secrets, err := v.pack.Vault().Read()
	if err != nil {
		return statusView{}, err
	}
	standIn := v.pack.Home().IsStandIn()
	view := statusView{
		StandIn: standIn, Session: v.pack.LoggedIn(secrets) || standIn && secrets.Empty(),
		Transport: v.config.String(pack.SettingTransport), Generation: v.pack.Generation(), StoreID: v.config.String(settingStore),
		LocationSaved: v.config.String(settingLat) != "" && v.config.String(settingLon) != "",
		Checkout: checkoutStatus{
			Enabled: v.config.Bool(settingEnabled), MaxTotal: v.config.String(settingMaxTotal), Remembered: v.config.String(settingMethod),
		},
	}
	for _, a := range v.attempts() {
		if a.State.Open() {
			view.Checkout.OpenAttempts = append(view.Checkout.OpenAttempts, attemptView{a.ID, string(a.State), server.Text(a.Refs[refOrder]), roubles(a.Amount)})
		}
	}
	for _, tool := range v.tools {
		// The catalogue needs no login, but does need the headers that any capture saves.
		view.add(tool.Name, obstacleOf(v.hindrance(ctx, tool.Spec, view.Session || tool.Toolset == setCatalog && !secrets.Empty())))
	}
	if !view.Session {
		view.Onboarding = v.onboarding()
	}
	return view, nil
}

func (view *statusView) add(tool string, o *obstacle) {
	if o == nil {
		view.Ready = append(view.Ready, tool)
	} else if i := slices.IndexFunc(view.Blocked, func(b blockedTools) bool { return b.Message == o.Message }); i >= 0 {
		view.Blocked[i].Tools = append(view.Blocked[i].Tools, tool)
	} else {
		view.Blocked = append(view.Blocked, blockedTools{[]string{tool}, *o})
	}
}

// hindrance returns the first thing that keeps a tool from working, or nil.
func (v *visit) hindrance(ctx context.Context, tool server.Spec, session bool) error {
	operations := tool.Operations(v.absent)
	if tool.Name == "confirm_order" { // which is no use without a preview
		operations = v.called("checkout_preview")
	}
	if len(operations) > 0 && !session {
		return server.Errorf(upstream.SessionExpired, "No session is saved.").Then(v.pack.SessionCommand())
	}
	for _, operation := range operations {
		if err := v.blocked(ctx, operation); err != nil {
			return err
		}
		if _, err := v.store(); err != nil && (operation == "cart_get" || v.pack.Contract(operation).Args.Field("store_id") != nil) && tool.Name != "view_cart" {
			return err
		}
	}
	if tool.Name == "confirm_order" {
		return v.canPay()
	}
	return nil
}

// canPay returns why no cart at all could be paid for, or nil.
func (v *visit) canPay() error {
	unbound := func(operation string, fields ...string) bool {
		bind := v.pack.Contract(operation).Active().Bind
		return !slices.ContainsFunc(fields, func(field string) bool { source, listed := bind[field]; return !listed || source != nil })
	}
	for _, field := range []string{"version", "delivery_type", "flat"} {
		if unbound("cart_get", field) && !v.lacks(field) {
			return v.unseen(field)
		}
	}
	if unbound("cart_get", "minimum", "shortfall") && unbound("cart_revise", "minimum", "shortfall") && v.config.String(settingMinTotal) == "" {
		return v.noMinimum()
	}
	if err := v.checkTotal(); err != nil {
		return err
	}
	if _, err := v.journal.Attempts(); err != nil {
		return err
	}
	_, err := v.journal.Ceiling(limits)
	return err
}

func (v *visit) onboarding() *onboarding {
	o := &onboarding{
		Message: "No session is saved. The person runs the command, which opens a separate browser window, takes the steps there and closes it. " +
			"They register there too if they have no account. Never ask them for a phone number, an SMS code or a cookie. No restart is needed.",
		Command: v.pack.SessionCommand(),
		OrHAR:   v.pack.Command("import-har", "FILE", "--transport", "chrome"),
	}
	for _, step := range v.pack.Manifest.Walk("cart").Steps {
		o.Steps = append(o.Steps, step.Do)
	}
	return o
}
