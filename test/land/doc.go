// Package land kills landings at every step, and races them against a user.
package land
