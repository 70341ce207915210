-- MySQL dump 10.13  Distrib 8.0.36, for Linux (x86_64)
-- A file in this tool's style, written for the tests.

/*!50503 SET NAMES utf8mb4 */;
SET @MYSQLDUMP_TEMP_LOG_BIN = @@SESSION.SQL_LOG_BIN;
SET @@SESSION.SQL_LOG_BIN= 0;
SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5';

DROP TABLE IF EXISTS `item`;
CREATE TABLE `item` (
  `id` int NOT NULL,
  `name` varchar(9) NOT NULL,
  `doc` json DEFAULT (json_object()),
  `raw` varbinary(9) DEFAULT NULL,
  `twice` int GENERATED ALWAYS AS ((`id` * 2)) STORED NOT NULL,
  KEY `by_twice` (`twice`),
  PRIMARY KEY (`id`),
  UNIQUE KEY `name` (`name`),
  KEY `lowered` ((lower(`name`))) /*!80000 INVISIBLE */,
  CONSTRAINT `positive` CHECK ((`id` > 0))
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;

LOCK TABLES `item` WRITE;
/*!40000 ALTER TABLE `item` DISABLE KEYS */;
INSERT INTO `item` (`id`, `name`, `doc`, `raw`) VALUES (1,'a ','{\"k\": 1}',_binary '\0\\\''),(2,'a',NULL,NULL);
/*!40000 ALTER TABLE `item` ENABLE KEYS */;
UNLOCK TABLES;
SET @@SESSION.SQL_LOG_BIN = @MYSQLDUMP_TEMP_LOG_BIN;

-- Dump completed on 2025-01-31 10:00:00
