package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/capabilities"
)

type oauthEntry struct {
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`
	Scopes       scopes `json:"scopes,omitempty"`
	CallbackPort int    `json:"callbackPort,omitzero"`
	RedirectURI  string `json:"redirectUri,omitzero"`

	ClientMetadataURL string `json:"clientMetadataUrl,omitzero"`
	ClientCredentials bool   `json:"clientCredentials,omitzero"`
	PrivateKey        string `json:"privateKey,omitzero"`

	AcceptIssuer   string `json:"acceptIssuer,omitzero"`
	AcceptResource string `json:"acceptResource,omitzero"`
	AssumePKCE     bool   `json:"assumePkce,omitzero"`
}

func (o oauthEntry) resolve(e *expander) capabilities.OAuth {
	return capabilities.OAuth{
		ClientID: e.text(o.ClientID), ClientSecret: e.text(o.ClientSecret), ClientMetadataURL: e.text(o.ClientMetadataURL),
		Scopes: o.Scopes, CallbackPort: o.CallbackPort, RedirectURI: e.text(o.RedirectURI),
		ClientCredentials: o.ClientCredentials, PrivateKey: e.text(o.PrivateKey),
		AcceptIssuer: e.text(o.AcceptIssuer), AcceptResource: e.text(o.AcceptResource), AssumePKCE: o.AssumePKCE,
	}
}

// scopes are a list, or one string with spaces between them.
type scopes []string

func (s *scopes) UnmarshalJSON(data []byte) error {
	var line string
	if json.Unmarshal(data, &line) == nil {
		*s = strings.Fields(line)
	} else if json.Unmarshal(data, (*[]string)(s)) != nil {
		return errors.New("must be a list of strings")
	}
	return nil
}

// A foreignOAuth adds the other clients' spellings. OpenCode's false stands for none.
type foreignOAuth struct {
	oauthEntry `json:",embed"`

	CodexID      string `json:"client_id"`
	CodexSecret  string `json:"client_secret"`
	CursorID     string `json:"CLIENT_ID"`
	CursorSecret string `json:"CLIENT_SECRET"`
	Scope        scopes `json:"scope"` // OpenCode
}

func (o *foreignOAuth) UnmarshalJSON(data []byte) error {
	if string(data) == "false" {
		return nil
	}
	type object foreignOAuth
	return json.Unmarshal(data, (*object)(o))
}

func (f foreignEntry) oauth() oauthEntry {
	o := f.ForeignOAuth
	_ = json.Unmarshal(f.Auth, &o) // Cursor's; other clients mean other things by "auth"
	o.ClientID, o.ClientSecret = cmp.Or(o.ClientID, o.CodexID, o.CursorID), cmp.Or(o.ClientSecret, o.CodexSecret, o.CursorSecret)
	o.Scopes = slices.Concat(o.Scopes, o.Scope, f.Scopes)
	return o.oauthEntry
}
