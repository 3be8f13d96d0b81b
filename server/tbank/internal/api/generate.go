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

// clients gives each operation of the pack to exactly one package.
var clients = []gen.Options{
	{Package: "accountapi", Only: "accounts,account_*,operations*,spending"},
	{Package: "cardapi", Only: "card_*"},
	{Package: "dataapi", Only: "data_*"},
	{Package: "flightapi", Only: "flight_*"},
	{Package: "groceryapi", Only: "grocery_*"},
	{Package: "hotelapi", Only: "hotel_*"},
	{Package: "investapi", Only: "invest_*"},
	{Package: "messengerapi", Only: "messenger_*"},
	{Package: "orderapi", Only: "orders_*"},
	{Package: "payapi", Only: "bill_*,payment_*,transfer_*"},
	{Package: "profileapi", Only: "profile_*,bank_documents,insurance_*"},
	{Package: "sessionapi", Only: "auth_*,ping,push_*,session_*"},
	{Package: "shopapi", Only: "shop_*"},
	{Package: "ticketapi", Only: "tickets_*"},
	{Package: "trainapi", Only: "train_*,rail_*,tpay_*"},
	{Package: "tripapi", Only: "trip_*,travel_*"},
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
