-- Books and tags in three tables, in the DDL of an old MySQL dump.
--   HGETALL book:book_id:5
--   SMEMBERS tag_book:tag_id:2:book_id        6 8

DROP TABLE IF EXISTS `tag_book`, `tag`, `book`;

CREATE TABLE `book` (
  `book_id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT '编号',
  `name` varchar(100) NOT NULL DEFAULT '' COMMENT '书名',
  `add_time` int(11) NOT NULL DEFAULT '0' COMMENT '添加时间',
  PRIMARY KEY (`book_id`),
  KEY `name` (`name`)
) ENGINE=InnoDB AUTO_INCREMENT=5 DEFAULT CHARSET=utf8 ROW_FORMAT=COMPACT COMMENT='图书 relkey: keys=named';

CREATE TABLE `tag` (
  `tag_id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT '编号',
  `tag_name` varchar(40) NOT NULL COMMENT '标签名',
  PRIMARY KEY (`tag_id`),
  UNIQUE KEY `tag_name` (`tag_name`)
) ENGINE=MyISAM DEFAULT CHARSET=utf8 ROW_FORMAT=DYNAMIC COMMENT='标签';

CREATE TABLE `tag_book` (
  `tag_id` int(11) unsigned NOT NULL,
  `book_id` int(11) unsigned NOT NULL,
  KEY `tag_id` (`tag_id`),
  KEY `book_id` (`book_id`)
) ENGINE=MyISAM DEFAULT CHARSET=utf8 ROW_FORMAT=FIXED COMMENT='标签与图书';

INSERT INTO `book` (`name`, `add_time`) VALUES
  ('PHP网站入门', UNIX_TIMESTAMP()), ('Ruby基础', UNIX_TIMESTAMP()), ('MySQL数据库', UNIX_TIMESTAMP()),
  ('Ruby进阶', UNIX_TIMESTAMP()), ('网页设计', UNIX_TIMESTAMP()), ('浏览器原理', UNIX_TIMESTAMP());
INSERT INTO `tag` (`tag_name`) VALUES ('PHP'), ('ruby'), ('mysql'), ('database'), ('web');
INSERT INTO `tag_book` VALUES (1, 5), (2, 6), (2, 8), (3, 7), (4, 7), (5, 5), (5, 9), (5, 10);

-- The tags of a book.
SELECT t.tag_name FROM book b
INNER JOIN tag_book tb ON tb.book_id = b.book_id
INNER JOIN tag t ON t.tag_id = tb.tag_id
WHERE b.name = 'MySQL数据库' ORDER BY t.tag_id;

-- The books of a tag. As in MySQL, php finds PHP.
SELECT b.book_id, b.name FROM tag t
INNER JOIN tag_book tb ON tb.tag_id = t.tag_id
INNER JOIN book b ON b.book_id = tb.book_id
WHERE t.tag_name = 'php';

SHOW REDIS KEYS FROM tag_book WHERE book_id = 7;
