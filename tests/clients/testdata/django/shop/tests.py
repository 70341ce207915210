from datetime import datetime, timedelta, timezone
from decimal import Decimal

from django.contrib.auth.models import Permission, User
from django.db import IntegrityError, connection, models, transaction
from django.db.models import Count, Exists, F, OuterRef, Q, Subquery, Sum, Window
from django.db.models.functions import Rank, TruncMonth
from django.test import TestCase, TransactionTestCase

from .models import Product, Sale, Tag

NOON = datetime(2024, 2, 29, 12, 0, 0, 250, timezone.utc)


def names(products):
    return [product.name for product in products]


class Queries(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.ada = User.objects.create(username="ada")
        cls.tea = Product.objects.create(
            name="Tea 茶", price="2.50", stock=5, details={"from": ["Assam"], "grams": 50},
            picture=b"\0\xff", keeps=timedelta(days=400),
        )
        cls.jam = Product.objects.create(name="Jam", price="4.00")
        cls.tea.tags.add(Tag.objects.create(name="hot"))
        Sale.objects.bulk_create(
            Sale(product=cls.tea, buyer=cls.ada, at=NOON + timedelta(days=day), quantity=day + 1) for day in range(3)
        )

    def test_values_come_back(self):
        tea = Product.objects.get(code=self.tea.code)
        self.assertEqual((tea.price, tea.active, bytes(tea.picture)), (Decimal("2.50"), True, b"\0\xff"))
        self.assertEqual((tea.details, tea.keeps), (self.tea.details, timedelta(days=400)))
        self.assertEqual(Sale.objects.earliest("at").at, NOON)

    def test_lookups(self):
        for lookup in [
            Q(name__istartswith="tea"), Q(name__contains="Tea"), Q(name__regex="^T.a"), Q(tags__name="hot"),
            Q(details__grams__gt=10), Q(details__has_key="from"), Q(details__contains={"grams": 50}),
            Q(sale__at__month=2, sale__at__year=2024), Q(sale__at__date=NOON.date()), ~Q(price__in=[4]),
            Q(Exists(Sale.objects.filter(product=OuterRef("pk"), at__lt=F("at") + timedelta(hours=1)))),
        ]:
            with self.subTest(lookup):
                self.assertEqual(names(Product.objects.filter(lookup).distinct()), ["Tea 茶"])
        self.assertFalse(Product.objects.filter(name__contains="tea").exists())

    def test_reports(self):
        months = Sale.objects.values(month=TruncMonth("at")).annotate(n=Sum("quantity")).order_by("month")
        self.assertEqual([(row["month"].month, row["n"]) for row in months], [(2, 1), (3, 5)])
        last = Sale.objects.filter(product=OuterRef("pk")).order_by("-at").values("quantity")[:1]
        report = Product.objects.annotate(sales=Count("sale"), last=Subquery(last)).order_by("name")
        self.assertEqual([(row.sales, row.last) for row in report], [(0, None), (3, 3)])
        ranked = Product.objects.annotate(rank=Window(Rank(), order_by=F("price").desc())).order_by("pk")
        self.assertEqual([row.rank for row in ranked], [2, 1])

    def test_writes(self):
        self.assertEqual(Product.objects.update(stock=F("stock") * 2), 2)
        self.assertEqual(Sale.objects.filter(product__tags__name="hot").update(note="sold"), 3)
        self.assertFalse(Tag.objects.update_or_create(name="hot")[1])
        Tag.objects.bulk_create([Tag(name="hot"), Tag(name="cold")], ignore_conflicts=True)
        self.assertEqual(Tag.objects.count(), 2)
        self.assertEqual(self.tea.delete()[0], 5)

    def test_constraints(self):
        for write in [lambda: Tag.objects.create(name="HOT"), lambda: Product.objects.update(price=-1)]:
            with self.assertRaises(IntegrityError), transaction.atomic():
                write()

    def test_permissions(self):
        self.ada.user_permissions.add(Permission.objects.get(codename="add_sale"))
        self.assertTrue(self.ada.has_perm("shop.add_sale"))


class Transactions(TransactionTestCase):
    def test_commit_and_rollback(self):
        jam = Product.objects.create(name="Jam", price=1)
        with transaction.atomic():
            Product.objects.select_for_update().get(pk=jam.pk).save()
            with self.assertRaises(IntegrityError), transaction.atomic():
                Product.objects.update(stock=9)
                Sale.objects.create(product_id=jam.pk + 1, at=NOON, quantity=1)
        self.assertEqual(Product.objects.get().stock, 0)

    def test_schema_changes(self):
        Tag.objects.create(name="hot")
        added = models.IntegerField(default=7, db_index=True)
        added.set_attributes_from_name("weight")
        added.model = Tag
        renamed = models.CharField(max_length=9, null=True)
        renamed.set_attributes_from_name("mass")
        renamed.model = Tag
        with connection.schema_editor() as editor:
            editor.add_field(Tag, added)
            editor.alter_field(Tag, added, renamed)
            self.assertEqual(Tag.objects.raw("SELECT * FROM shop_tag")[0].mass, "7")
            editor.remove_field(Tag, renamed)
