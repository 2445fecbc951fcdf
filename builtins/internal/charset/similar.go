package charset

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// lookalikes pairs characters that Unicode does not decompose with their ASCII spelling.
const lookalikes = ` ßss ẞSS ÆAE æae ŒOE œoe ØO øo ŁL łl ĐD đd ÐD ðd ÞTH þth ĦH ħh ıi ĸq ŊN ŋn ŦT ŧt ƒf ĿL ŀl ŉ'n` +
	` ‘' ’' ‚, ‛' “" ”" „,, ‟" ‹< ›> «<< »>> ′' ʼ' ´' ˆ^ ˜~ ¸, ‐- ‑- ‒- –- —-- ―- −- •o ·. †+ ⁄/ ∕/ ∗* ∣| ∶: ∼~` +
	` €EUR £GBP ¥JPY ₹INR ₽RUB ₩KRW ¢c ©(C) ®(R) ™(TM) ±+- ×x ÷/ µu μu ¡! ¿? ¦| ¬! ≤<= ≥>= ≠!= ≪<< ≫>>` +
	` ←<- →-> ↔<-> ⇐<= ⇒=> ⇔<=> ─- │| ┌+ ┐+ └+ ┘+ ├+ ┤+ ┬+ ┴+ ┼+ ◦o `

// Similar returns what to write for a character that an encoding lacks, or "?".
func Similar(r rune) string {
	if _, rest, found := strings.Cut(lookalikes, " "+string(r)); found {
		return rest[:strings.IndexByte(rest, ' ')]
	}
	parts := norm.NFKD.String(string(r))
	if top, bottom, fraction := strings.Cut(parts, "⁄"); fraction {
		return " " + top + "/" + bottom + " "
	}
	var plain []rune
	for _, part := range parts {
		switch {
		case unicode.Is(unicode.Mn, part) && part < 0x370, part == '\u200b', part == '\u2060', part == byteOrderMark:
		case part == '\u00ad':
			plain = append(plain, '-')
		case part > unicode.MaxASCII || unicode.Is(unicode.Sk, r):
			return "?"
		default:
			plain = append(plain, part)
		}
	}
	return string(plain)
}
