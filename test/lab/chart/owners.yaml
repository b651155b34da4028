owners: true
