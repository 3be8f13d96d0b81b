// Command api generates T-Bank's clients into the folders beside it, one for each
// part of the bank.
//
// Go compiles the methods of a generic type again in every package that can reach
// it. One client for all operations would put every Optional[T] in every domain.
package main

//go:generate go run .

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/kalka-mcp/kalka/contracts/gen"
	"github.com/kalka-mcp/kalka/contracts/pack"
)

// clients gives each operation of the pack to exactly one package, beside the others that its callers use.
var clients = []gen.Options{
	{Package: "accountapi", Only: "accounts,account_*,operations*,spending"},
	{Package: "cardapi", Only: "card_*"},
	{Package: "dataapi", Only: "data_*"},
	{Package: "flightapi", Only: "flight_baggage,flight_checkin_price,flight_fares,flight_history,flight_link_*,flight_pay*,flight_rules,flight_se*"},
	{Package: "groceryapi", Only: "grocery_*"},
	{Package: "hotelapi", Only: "hotel_get,hotel_names,hotel_offers,hotel_r*,hotel_suggest"},
	{Package: "investapi", Only: "invest_*"},
	{Package: "messengerapi", Only: "messenger_*"},
	{Package: "orderapi", Only: "orders_*"},
	{Package: "payapi", Only: "bill_groups,bill_pay,payment_*,transfer_*pay"},
	{Package: "payeeapi", Only: "bill_provider*,transfer_bank_info,transfer_qr_resolve,transfer_recipients_*"},
	{Package: "profileapi", Only: "profile_*,bank_documents,insurance_*"},
	{Package: "sessionapi", Only: "auth_*,ping,push_*,session_*"},
	{Package: "shopapi", Only: "shop_*"},
	{Package: "ticketapi", Only: "tickets_*"},
	{Package: "trainapi", Only: "train_*,rail_*,tpay_*"},
	{Package: "tripapi", Only: "trip_*,travel_*,flight_document*,hotel_booking"},
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// An empty home keeps the developer's own overlay out of the code.
	home, err := os.MkdirTemp("", "kalka-generate")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }() // it is only a temporary folder
	p, err := pack.Open("tbank", pack.HomeAt(home))
	if err != nil {
		return err
	}
	for _, client := range clients {
		if _, err := gen.Write(context.Background(), p, client.Package, client); err != nil {
			return fmt.Errorf("%s: %w", client.Package, err)
		}
	}
	return nil
}
