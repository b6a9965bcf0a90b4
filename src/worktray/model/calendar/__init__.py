"""Time as a business has it: zones, holidays, opening hours, rates and cron lines. None of this reads a clock."""
