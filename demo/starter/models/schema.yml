models:
  - name: sales_by_product
    description: An example, over synthetic sales. Replace it with your own models.
    columns:
      - name: product
        data_tests: [unique, not_null]
