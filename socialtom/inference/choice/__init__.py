"""The probability of each option under any utility, for many minds at once."""
