package config

import "github.com/toolpipe/toolpipe/internal/store"

func (c *Config) readStore(doc *document, text string) error {
	e := c.vars.expander()
	location := e.text(text)
	if e.err != nil {
		return doc.errorAt("/store", "%v", e.err)
	}
	trial, err := store.Open(location)
	if err != nil {
		return doc.errorAt("/store", "%v", err)
	}
	switch {
	case store.IsDatabase(location):
		c.Store, c.Database, c.Audit = location, location, "" // the log is there too
	case location == "memory":
		c.Store = ""
	case location != "":
		c.Store = absolute(location, c.vars.base)
	case text != "": // or each replica would quietly keep to itself
		return doc.errorAt("/store", "%s is empty", text)
	}
	return trial.Close()
}

func (c *Config) readRedactionKey(doc *document, text string) error {
	const shortest = 24
	e := c.vars.expander()
	c.RedactionKey = e.text(text)
	switch {
	case e.err != nil:
		return doc.errorAt("/redactionKey", "%v", e.err)
	case text != "" && len(c.RedactionKey) < shortest:
		return doc.errorAt("/redactionKey", "needs %d characters or more; make one with: openssl rand -base64 32", shortest)
	}
	return nil
}
