def total(text):
    return sum(int(term) for term in text.split("+"))
