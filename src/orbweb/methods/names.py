"""The names of methods on the command line and in saved models. The keys never change."""

METHODS = {
    "auto": "Auto",
    "heat": "Heat",
    "littlewood-paley": "LittlewoodPaley",
    "series": "Series",
    "lepski": "Lepski",
    "needlet": "Needlet",
    "bayes": "Bayes",
}
