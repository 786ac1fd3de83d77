package star

// MinorDigits returns the decimal places of an ISO 4217 currency's minor unit: 2 for EUR, 0 for JPY.
func MinorDigits(currency string) (digits int, known bool) { return isoDigits(currency) }
