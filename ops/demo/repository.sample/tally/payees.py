def tidy(payee):
    return payee.strip()
