package model

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
)

// Money is an amount a month, in cents.
type Money int64

// MaxMoney is the largest single price or weight. It keeps every total inside an int64.
const MaxMoney Money = 1_000_000_000_00

// String gives whole amounts without a fraction: 40, 802.27.
func (m Money) String() string {
	sign := ""
	if m < 0 {
		sign, m = "-", -m
	}
	if m%100 == 0 {
		return fmt.Sprintf("%s%d", sign, m/100)
	}
	return fmt.Sprintf("%s%d.%02d", sign, m/100, m%100)
}

// MarshalJSON writes the amount as a decimal number.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalJSON reads a decimal number.
func (m *Money) UnmarshalJSON(data []byte) (err error) {
	*m, err = ParseMoney(string(data))
	return err
}

// ParseMoney reads a decimal amount and rounds it to the cent.
func ParseMoney(text string) (Money, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(f >= 0 && f < 1e13) {
		return 0, fmt.Errorf("%s is not an amount of money", text)
	}
	return Money(math.Round(f * 100)), nil
}

// Unit says how the integer amounts of a resource are counted.
type Unit uint8

// The units of resources.
const (
	Pieces     Unit = iota // gpu and declared resources
	Millicores             // cpu
	Bytes                  // memory and disk
)

// Format writes an amount for people: 250m, 2, 1.5 GiB.
func (u Unit) Format(n int64) string {
	switch {
	case u == Millicores && n > 0 && n < 1000:
		return fmt.Sprintf("%dm", n)
	case u == Millicores:
		return strconv.FormatFloat(float64(n)/1000, 'f', -1, 64)
	case u == Bytes && n != 0:
		size, names := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
		for ; math.Abs(size) >= 1024 && len(names) > 1; names = names[1:] {
			size /= 1024
		}
		return strconv.FormatFloat(math.Round(size*100)/100, 'f', -1, 64) + " " + names[0]
	}
	return strconv.FormatInt(n, 10)
}

// Unlimited is the upper end of an open range or stock.
const Unlimited = math.MaxInt32

// Range is the integers from Min to Max, both included.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Has reports whether n lies in the range.
func (r Range) Has(n int) bool { return r.Min <= n && n <= r.Max }

// String writes the range as a spec does: 3, 2..5 or 1.. for an open one.
func (r Range) String() string {
	switch r.Max {
	case r.Min:
		return strconv.Itoa(r.Min)
	case Unlimited:
		return fmt.Sprintf("%d..", r.Min)
	}
	return fmt.Sprintf("%d..%d", r.Min, r.Max)
}

// MulAdd returns sum + a*b, and whether that fits an int64.
func MulAdd(sum, a, b int64) (int64, bool) {
	if math.Abs(float64(sum))+math.Abs(float64(a)*float64(b)) < 1<<62 {
		return sum + a*b, true
	}
	exact := new(big.Int).Mul(big.NewInt(a), big.NewInt(b))
	exact.Add(exact, big.NewInt(sum))
	return exact.Int64(), exact.IsInt64()
}

// GCD is the greatest common divisor of two magnitudes; GCD(0, 0) is 0.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// Pos is a place in a user's file. Lines and columns count from 1; the zero Pos is no place.
type Pos struct {
	File         string
	Line, Column int
}

// String gives file:line:column, or as much of it as is known.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}
