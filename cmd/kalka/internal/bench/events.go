package main

import (
	"fmt"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
)

// madeUpEvents returns 100 events, whose three types take turns.
func madeUpEvents() []byte {
	details := []string{
		`"type":"purchase","amount":{"value":-249.90,"currency":"RUB"},"shop":"Булочная на углу","mcc":5462`,
		`"type":"transfer","amount":{"value":1500,"currency":"RUB"},"purpose":"За обед","settled":true`,
		`"type":"notice","title":"The statement is ready","seen":false`,
	}
	var events []string
	for i := range 100 {
		events = append(events, fmt.Sprintf(`{"id":%d,"created_at":"2025-01-31T09:%02d:00Z",%s}`, 70_000+i, i%60, details[i%len(details)]))
	}
	return fmt.Appendf(nil, `{"events":[%s],"has_more":true}`, strings.Join(events, ","))
}

const madeUpBalance = `{"id":70001,"currency":"RUB","balance":"1520.40","reserved":"0.00","updated_at":"2025-01-31T09:30:00Z","frozen":false}`

type eventsResult struct {
	Events []struct {
		Amount upstream.Optional[struct {
			Currency string           `json:"currency"`
			Value    upstream.Decimal `json:"value"`
		}] `json:"amount"`
		CreatedAt string                    `json:"created_at"`
		ID        upstream.ID               `json:"id"`
		MCC       maybeInt                  `json:"mcc"`
		Purpose   upstream.Optional[string] `json:"purpose"`
		Seen      upstream.Optional[bool]   `json:"seen"`
		Settled   upstream.Optional[bool]   `json:"settled"`
		Shop      upstream.Optional[string] `json:"shop"`
		Title     upstream.Optional[string] `json:"title"`
		Type      string                    `json:"type"`
	} `json:"events"`
	HasMore bool `json:"has_more"`
}

type balanceResult struct {
	Balance   upstream.Decimal `json:"balance"`
	Currency  string           `json:"currency"`
	Frozen    bool             `json:"frozen"`
	ID        upstream.ID      `json:"id"`
	Reserved  upstream.Decimal `json:"reserved"`
	UpdatedAt string           `json:"updated_at"`
}
