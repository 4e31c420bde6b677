package main

import (
	"encoding/binary"
	"fmt"
	"strings"
)

const (
	cardCount     = 800_000
	merchantCount = 200_000

	paymentFields = "id:long card:int merchant:int booked:date channel:text currency:text amount:money fee_rate:rate instalments:int memo:text"
	cardFields    = "card:int holder:text town:text product:text credit_limit:money"
)

// The sizes are such that the fastest peer takes a few seconds on two cores.
var tables = []*table{
	{file: "payments.psv", fields: paymentFields, rows: 8_000_000, write: payment},
	{file: "recent.psv", fields: paymentFields, rows: 4_000_000, write: payment},
	{file: "few.psv", fields: paymentFields, rows: 1000, unscaled: true, write: payment},
	{file: "by_card.psv", fields: paymentFields, rows: 6_000_000, write: paymentInCardOrder},
	{file: "terminals", fields: paymentFields, rows: 3_000_000, parts: 2000, write: payment},
	{file: "cards.psv", fields: cardFields, rows: cardCount, write: card},
	{file: "cards_before.psv", fields: cardFields, rows: 2_000_000, write: card},
	{file: "cards_after.psv", fields: cardFields, rows: 2_000_000, write: changedCard},
	{file: "merchants.psv", fields: "merchant:int trader:text sector:text", rows: merchantCount, write: merchant},
	{file: "disputes.csv", fields: "id:long raised:date holder:text address:text amount:money complaint:text", rows: 2_500_000, write: dispute},
	{file: "postings.psv", fields: "id:long account:int booked:date code:text amount:money balance:money branch:int narrative:text", rows: 4_000_000, write: postingText},
	{file: "postings_ebcdic.dat", rows: 4_000_000, write: postingEBCDIC},
	{file: "entries.psv", fields: "branch:int account:int kind:text merchant:int? item1:money? item2:money? item3:money? item4:money? payee:text? amount:money? reference:text", rows: 3_000_000, write: entryFlat},
	{file: "entries_lines.dat", rows: 3_000_000, write: entryLine},
	{file: "entries_rdw.dat", rows: 3_000_000, write: entryFramed},
	{file: "entries_bare.dat", rows: 3_000_000, write: entryBinary},
	{file: "visits.psv", fields: "url:text millis:int", rows: 5_000_000, write: visit},
	{file: "taps.psv", fields: "token:long card:int amount:money", rows: 10_000_000, write: tap},
	{file: "claims.psv", fields: "id:long adjuster:int? settled:date? cause:text? claimed:money? excess:money? paid:money?", rows: 6_000_000, write: claim},
	{file: "places.psv", fields: "id:long label:text city:text", rows: 5_000_000, write: place},
	{file: "calls.psv", fields: "id:long started:timestamp ended:timestamp", rows: 4_000_000, write: call},
	{file: "profiles.psv", fields: profileFields(), rows: 200_000, write: profile},
	{file: "trades.psv", fields: "id:long book:int quantity:unscaled price:unscaled", rows: 9_000_000, write: trade},
	{file: "holdings.psv", fields: "book:int bought:huge sold:huge", rows: 2_000_000, write: holding},
}

var (
	channels   = strings.Fields("CHIP CHIP TAP TAP TAP ONLINE ONLINE PHONE ATM")
	currencies = strings.Fields("EUR EUR EUR USD USD GBP CHF SEK NOK DKK PLN CZK CAD AUD")
	products   = strings.Fields("basic classic gold platinum business student")
	goods      = strings.Fields("fuel bakery rail taxi hotel books coffee pharmacy cinema parking market garden tools shoes toll lunch music florist laundry ferry")
	landmarks  = strings.Fields("North South East West Mill Bridge Harbour Station Abbey Castle Meadow Orchard Quarry River Tower Wharf")
	// No letter here has an upper case of another length, on which engines disagree.
	foreignWords = strings.Fields("café crème forêt brücke mühle łąka żuraw řeka náměstí søndre ängen köprü мост рынок вокзал гавань αγορά λιμάνι 市場 東京駅 港町 시장 plaza north")
)

func payment(r *record) { paymentBy(r, r.key(cardCount)) }

// paymentInCardOrder gives a card from 1 to 15 payments.
func paymentInCardOrder(r *record) {
	pair := r.row / 16
	if r.row%16 <= int(scatter(uint64(pair))%15) {
		paymentBy(r, 2*pair+1)
	} else {
		paymentBy(r, 2*pair+2)
	}
}

func paymentBy(r *record, card int) {
	r.int(70_000_001 + r.row)
	r.int(card)
	r.int(r.key(merchantCount))
	r.date(r.below(days))
	r.text(r.pick(channels))
	r.text(r.pick(currencies))
	if cents := r.cents(); r.chance(3) {
		r.decimal(-cents, 2)
	} else {
		r.decimal(cents, 2)
	}
	r.decimal(20+r.below(300), 4)
	r.int(1 + r.below(12))
	r.words(goods, 2+r.below(4)).end()
}

func card(r *record) { cardNumbered(r, shuffle(r.row, r.rows), 0) }

// changedCard gives the cards in another order. It replaces one in 50, and edits one in 25.
func changedCard(r *record) {
	number := shuffle(shuffle(r.row, r.rows)-1, r.rows)
	r.seed(-number)
	switch fate := r.below(100); {
	case fate < 2:
		cardNumbered(r, r.rows+number, 0)
	case fate < 6:
		cardNumbered(r, number, 25_000)
	default:
		cardNumbered(r, number, 0)
	}
}

func cardNumbered(r *record, number, raise int) {
	r.seed(number)
	r.int(number)
	r.add("Holder ").digits(r.below(100_000_000), 8).end()
	r.words(landmarks, 2).end()
	r.text(r.pick(products))
	r.decimal(50_000+r.below(2_000_000)+raise, 2)
}

// merchant gives one in ten a number that no payment has, so that both sides of a join have strays.
func merchant(r *record) {
	number := shuffle(r.row, r.rows)
	if r.chance(10) {
		number += r.rows
	}
	r.int(number)
	r.words(landmarks, 1).add(" ").words(goods, 1).add(" ").int(r.below(1000))
	r.text(r.pick(goods))
}

// dispute is CSV with commas, quotes and line breaks inside quotes.
func dispute(r *record) {
	r.digits(1+r.row, 1).add(",").calendar(r.below(days)*secondsPerDay, "-")
	r.add(`,"Holder `).digits(r.below(100_000_000), 8)
	r.add(`","`).digits(1+r.below(200), 1).add(" ").words(landmarks, 1).add(" Road, ").words(landmarks, 2).add(`",`)
	r.bytes = appendDecimal(r.bytes, r.cents(), 2)
	r.add(`,"`).words(goods, 1+r.below(4))
	if r.chance(15) {
		r.add(` ""`).words(goods, 1).add(`""`)
	}
	if r.chance(3) {
		r.add("\n").words(goods, 2)
	}
	r.text(`"`)
}

// A posting is written both as text and as a mainframe record.
type posting struct {
	id, account, day, amount, balance, branch int
	code                                      string
}

var postingCodes = strings.Fields("CARD CASH XFER DDEB INTR CHRG")

func drawPosting(r *record) posting {
	return posting{
		id: 1 + r.row, account: 10_000_000 + r.key(cardCount), day: r.below(days), amount: r.cents() - 2000,
		balance: r.below(100_000_000) - 5_000_000, branch: 1 + r.below(900), code: r.pick(postingCodes),
	}
}

func postingText(r *record) {
	p := drawPosting(r)
	r.int(p.id)
	r.int(p.account)
	r.date(p.day)
	r.text(p.code)
	r.decimal(p.amount, 2)
	r.decimal(p.balance, 2)
	r.int(p.branch)
	r.words(goods, 2).end()
}

func postingEBCDIC(r *record) {
	p := drawPosting(r)
	r.packed(p.id, 11)
	r.packed(p.account, 9)
	r.ebcdic(8, func() { r.calendar(p.day*secondsPerDay, "") })
	r.ebcdic(4, func() { r.add(p.code) })
	r.packed(p.amount, 11)
	r.packed(p.balance, 13)
	r.ebcdic(4, func() { r.digits(p.branch, 4) })
	r.ebcdic(20, func() { r.words(goods, 2) })
}

// An entry is a purchase of up to four items (P), a transfer to a payee (T) or a fee (F).
type entry struct {
	branch, account, merchant, count, amount, reference int
	kind, payee                                         string
	items                                               [4]int
}

var entryKinds = strings.Fields("P P P T F")

func drawEntry(r *record) entry {
	return entry{
		branch: 1 + r.below(60), account: 10_000_000 + r.key(cardCount), merchant: r.key(merchantCount), count: 1 + r.below(4),
		amount: r.cents(), reference: r.below(1_000_000_000), kind: r.pick(entryKinds), payee: r.pick(landmarks),
		items: [4]int{r.cents(), r.cents(), r.cents(), r.cents()},
	}
}

func entryFlat(r *record) { entryText(r, true) }
func entryLine(r *record) { entryText(r, false); r.endLine() }

// entryText writes an empty field for each absent one if flat, and else leaves it out.
func entryText(r *record, flat bool) {
	e := drawEntry(r)
	field := func(present bool, write func()) {
		if present {
			write()
		} else if flat {
			r.end()
		}
	}
	r.int(e.branch)
	r.int(e.account)
	r.text(e.kind)
	field(e.kind == "P", func() { r.int(e.merchant) })
	if e.kind == "P" && !flat {
		r.int(e.count)
	}
	for i, item := range e.items {
		field(e.kind == "P" && i < e.count, func() { r.decimal(item, 2) })
	}
	field(e.kind == "T", func() { r.text(e.payee) })
	field(e.kind != "P", func() { r.decimal(e.amount, 2) })
	r.add("REF").digits(e.reference, 9).end()
}

func entryBinary(r *record) {
	e := drawEntry(r)
	r.packed(e.branch, 3)
	r.packed(e.account, 9)
	r.ebcdic(1, func() { r.add(e.kind) })
	if e.kind == "T" {
		r.ebcdic(16, func() { r.add(e.payee) })
	}
	if e.kind == "P" {
		r.bytes = binary.BigEndian.AppendUint32(r.bytes, uint32(e.merchant))
		r.bytes = binary.BigEndian.AppendUint16(r.bytes, uint16(e.count))
		for _, item := range e.items[:e.count] {
			r.packed(item, 9)
		}
	} else {
		r.packed(e.amount, 9)
	}
	r.ebcdic(12, func() { r.add("REF").digits(e.reference, 9) })
}

func entryFramed(r *record) {
	entryBinary(r.add("\x00\x00\x00\x00"))
	binary.BigEndian.PutUint16(r.bytes, uint16(len(r.bytes)))
}

// visit has keys of about 75 bytes, of which the first 34 are all the same.
func visit(r *record) {
	millis := r.below(5000)
	r.seed(r.key(500_000))
	r.add("https://shop.example/en/catalogue/").words(goods, 1).add("/").words(goods, 1).add("-").digits(r.below(1_000_000), 6)
	r.add("?from=").words(landmarks, 1).add("&page=").int(r.below(40))
	r.int(millis)
}

// tap has tokens from all over 63 bits, and gives most of the records to one card.
func tap(r *record) {
	r.int(int(scatter(uint64(r.key(1_000_000))) >> 1))
	if r.chance(70) {
		r.int(2)
	} else {
		r.int(r.key(cardCount))
	}
	r.decimal(r.cents(), 2)
}

func claim(r *record) {
	sometimes := func(write func()) {
		if r.chance(60) {
			write()
		} else {
			r.end()
		}
	}
	r.int(1 + r.row)
	sometimes(func() { r.int(r.key(5000)) })
	sometimes(func() { r.date(r.below(days)) })
	sometimes(func() { r.text(r.pick(goods)) })
	for range 3 {
		sometimes(func() { r.decimal(r.cents(), 2) })
	}
}

func place(r *record) {
	r.int(1 + r.row)
	r.words(foreignWords, 2+r.below(3)).end()
	r.text(r.pick(foreignWords))
}

func call(r *record) {
	start := r.below(days * secondsPerDay)
	r.int(1 + r.row)
	r.timestamp(start)
	r.timestamp(start + r.below(30<<r.below(8)))
}

// A profile is 50 groups of four fields.
const profileGroups = 50

func profileFields() (fields string) {
	for i := range profileGroups {
		fields += fmt.Sprintf("count%d:int spent%[1]d:money kind%[1]d:text seen%[1]d:date ", i)
	}
	return fields
}

func profile(r *record) {
	for range profileGroups {
		r.int(r.below(1000))
		r.decimal(r.cents(), 2)
		r.text(r.pick(goods))
		r.date(r.below(days))
	}
}

// trade's numbers have from no places to four, record by record.
func trade(r *record) {
	r.int(1 + r.row)
	r.int(1 + r.below(300))
	r.decimal(1+r.below(9999), r.below(5))
	r.decimal(1+r.below(99_999), r.below(5))
}

// holding's amounts have 30 digits.
func holding(r *record) {
	r.int(1 + r.below(300))
	for range 2 {
		r.digits(100_000+r.below(900_000), 6).digits(r.below(1e9), 9).digits(r.below(1e9), 9).add(".").digits(r.below(1e6), 6).end()
	}
}
