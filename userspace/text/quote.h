#pragma once

/*
 * Text as a CSV cell, for the caller to free. A spreadsheet would run text that starts with = + -
 * or @, so that gets an apostrophe in front, unless it is a number. Controls become '?'.
 */
char *sg_csv_quote(const char *text);
