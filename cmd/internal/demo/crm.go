package demo

import (
	"cmp"
	"fmt"
	"strings"
)

type customer struct {
	ID         int    `json:"id"`
	Name       string `json:"name"`
	Email      string `json:"email"`
	Phone      string `json:"phone"`
	Plan       string `json:"plan"`
	MonthlyUSD int    `json:"monthlyUsd"`
	Note       string `json:"note"`
}

type customerID struct {
	ID int `json:"id" jsonschema:"the customer's id"`
}

type planFilter struct {
	Plan string `json:"plan,omitempty" jsonschema:"only customers on this plan"`
}

type customerChange struct {
	customerID
	Plan  string `json:"plan,omitempty"`
	Email string `json:"email,omitempty"`
	Note  string `json:"note,omitempty"`
}

var (
	companies = []string{"Sample Bakery", "Sample Books", "Sample Cycles", "Sample Dental", "Sample Farms", "Sample Freight",
		"Sample Games", "Sample Hotels", "Sample Optics", "Sample Pottery", "Sample Solar", "Sample Tiles"}
	plans = map[string][]any{"plan": {"free", "team", "enterprise"}}
)

func addCRM(s *upstream) {
	var customers []*customer
	for i, name := range companies {
		customers = append(customers, &customer{ID: i + 1, Name: name,
			Email: "office@" + strings.ToLower(strings.Fields(name)[1]) + ".example", Phone: fmt.Sprintf("+1-202-555-01%02d", i+10),
			Plan: pick(plans["plan"], i).(string), MonthlyUSD: pick([]int{0, 90, 1200}, i) * (1 + i%4), Note: "Signed up through the web site."})
	}
	find := func(id int) (*customer, error) {
		return only(customers, "customer", id, func(c *customer) bool { return c.ID == id })
	}
	addTool(s, reads, "list_customers", "List customers with their plan and contact details.", plans, func(in planFilter) (any, error) {
		return where(customers, func(c *customer) bool { return cmp.Or(in.Plan, c.Plan) == c.Plan }), nil
	})
	addTool(s, reads, "get_customer", "Get one customer.", nil, func(in customerID) (any, error) { return find(in.ID) })
	addTool(s, writes, "update_customer", "Change a customer's plan, email address or note.", plans, func(in customerChange) (any, error) {
		c, err := find(in.ID)
		if err == nil {
			c.Plan, c.Email, c.Note = cmp.Or(in.Plan, c.Plan), cmp.Or(in.Email, c.Email), cmp.Or(in.Note, c.Note)
		}
		return c, err
	})
}
